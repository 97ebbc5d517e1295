# A wake word that can stay on all day, from about fifty recordings of it.
#
#   make CONFIG=configs/wake.yaml DATA=alexa SET=data.negatives=speech RUN=runs/alexa
#
# See docs/wake.md. `alexa` is a folder of recordings of the word, such as audio/alexa of Picovoice's benchmark
# (Apache-2.0): https://github.com/Picovoice/wake-word-benchmark
# `speech` is hours of sound without it, such as LibriSpeech (Panayotov, Chen, Povey and Khudanpur; CC BY 4.0):
# https://www.openslr.org/resources/12/dev-clean.tar.gz

task: wake
wake: {false_alarms_an_hour: 1}
target: {board: NUCLEO-L476RG}
