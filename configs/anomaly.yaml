# Notices what is unusual in a machine's vibration or sound, or in photos of a part, from normal data alone.
#
#   make CONFIG=configs/anomaly.yaml DATA=healthy RUN=runs/anomaly
#
# See docs/anomaly.md, whose figures come from these settings. For data to try it on, run
# `tinykiln init DIR --example anomaly`, or anomaly-sound or anomaly-photos.

task: anomaly
anomaly: {false_alarms: 0.01}
target: {board: NUCLEO-F401RE}
