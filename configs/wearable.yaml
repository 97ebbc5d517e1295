# Five activities from an accelerometer alone, learnt from five people, for a coin cell.
#
#   make CONFIG=configs/wearable.yaml DATA=wearers RUN=runs/wearable
#
# See docs/signals.md#figures. `wearers` is the data of activities.yaml, with people 1, 3, 5, 6 and 7 under
# train/, and 2, 4, 9 and 10 under test/.

data: {classes: [walking, upstairs, downstairs, sitting, lying]}
input: {columns: [acc_x, acc_y, acc_z]}
target: {board: NUCLEO-L432KC}
