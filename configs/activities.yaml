# Six activities, such as walking and sitting, from 128 samples of an accelerometer and a gyroscope.
#
#   make CONFIG=configs/activities.yaml DATA=activities RUN=runs/activities
#
# See docs/signals.md. The data is HAPT, by Reyes-Ortiz, Anguita, Oneto, Parra and others; mind
# its notice on commercial use: https://archive.ics.uci.edu/dataset/341. Save each labelled span of the six
# basic activities as activities/train/ACTIVITY/userNN_N.csv, or under test/ for its official test people,
# with the header acc_x[g],acc_y[g],acc_z[g],gyro_x[rad/s],gyro_y[rad/s],gyro_z[rad/s].

data:
  group: '^(user\d+)_'
  val_fraction: 0.05
input: {rate_hz: 50, window_ms: 2560}
model: {name: temporal5}
train:
  epochs: 36
  checkpoint: {keep: last}
