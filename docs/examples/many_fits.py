"""
Fit many tables at once
=======================

Fit a calibration curve for each of 50 sensors in one table. One sensor has no readings, and its
failure does not stop the others.
"""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

import ogive

rng = np.random.default_rng(0)
log = pd.DataFrame({"sensor": np.repeat(np.arange(50), 60)})
log["volts"], log["celsius"] = rng.uniform(0, 5, len(log)), rng.uniform(-10, 40, len(log))
gain = rng.normal(20, 1, 50)[log["sensor"]]
log["pressure"] = gain * log["volts"] ** 1.1 * (1 + log["celsius"] / 500) + rng.normal(
    0, 0.2, len(log)
)
log.loc[log["sensor"] == 17, "pressure"] = np.nan  # never connected

noise = {}
estimator = ogive.HierarchicalRegressor(effort="fast")
for sensor, model, error in ogive.fit_many(estimator, log, group="sensor", target="pressure"):
    if error:
        print(f"sensor {sensor} failed: {error}")
    else:
        noise[sensor] = model.noise_std_
print(f"{len(noise)} fitted, with median noise {np.median(list(noise.values())):.1f}")

# %%
# Each fit estimates its own noise from 60 rows. The true value is 0.2.
figure, ax = plt.subplots(figsize=(5, 3), layout="constrained")
ax.hist(list(noise.values()), bins=20)
ax.set(xlabel="estimated noise", ylabel="sensors")
