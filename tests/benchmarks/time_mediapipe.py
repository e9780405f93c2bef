"""Run by MediaPipe's own Python: prints the seconds a file and the yaws that Face Mesh finds."""

import json
import sys
import time

import cv2
import mediapipe
import numpy as np

mesh = mediapipe.solutions.face_mesh.FaceMesh(static_image_mode=True)


def yaw(file):
    found = mesh.process(cv2.cvtColor(cv2.imread(file), cv2.COLOR_BGR2RGB)).multi_face_landmarks
    if not found:
        return 0
    left, right = found[0].landmark[33], found[0].landmark[263]
    return np.degrees(np.arctan2(left.z - right.z, right.x - left.x))


times = []
for _ in range(4):
    start = time.perf_counter()
    yaws = [yaw(file) for file in sys.argv[1:]]
    times.append((time.perf_counter() - start) / len(yaws))
print(json.dumps([min(times), yaws]))
