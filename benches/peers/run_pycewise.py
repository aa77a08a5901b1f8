"""Fits each split of the JSON file with pycewise's log mode; prints [predictions, seconds]."""

import json
import sys
import time

import pycewise

predictions, seconds = [], 0.0
with open(sys.argv[1]) as splits:
    for fitted, asked in json.load(splits):
        start = time.perf_counter()
        model = pycewise.compute_regression([tuple(row) for row in fitted], mode="log")
        seconds += time.perf_counter() - start
        predictions.append([model.predict(size) for size, _ in asked])
print(json.dumps([predictions, seconds]))
