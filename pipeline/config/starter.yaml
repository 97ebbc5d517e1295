# Every key has a default, and docs/config.md lists them all. Paths start from this file's folder.

data:
  path: photos              # a folder for each class: photos/cat/, photos/dog/, ... Recordings and logs do too
  # unlabelled: more_photos # a teacher on this computer labels them
  # negatives: other_things # what it should not be sure of

input:
  # resize: pad             # crop, pad or stretch
  # size: [96, 96]          # height, width; unset, it is chosen for the board
  # color: rgb              # rgb or gray; unset, as the photos are

model:
  name: auto                # or one such as resnet8; for your own, write file: mine.keras instead

train:
  # epochs: 30              # unset, it suits the number of photos

target:
  # board: NUCLEO-F401RE    # `tinykiln boards` lists them; a model that does not fit is refused
  # reserve: {flash_kib: 128, ram_kib: 24}   # what your application needs; a quarter of each by default
