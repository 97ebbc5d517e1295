# Counts blood cells under a microscope whose camera sends its rows to a NUCLEO-F401RE.
#
#   make CONFIG=configs/objects.yaml DATA=BCCD RUN=runs/objects
#
# See docs/find.md. The data is the folder BCCD of https://github.com/Shenggan/BCCD_Dataset (MIT), as it
# comes: Pascal VOC, with its splits in ImageSets/Main/.

task: find
input: {resize: stretch}  # the whole frame; add `crop: [left, top, right, bottom]` to use a part
target:
  board: NUCLEO-F401RE
  camera: {size: [240, 320], format: rgb565_be, feed: rows}  # a whole frame would not fit in RAM
