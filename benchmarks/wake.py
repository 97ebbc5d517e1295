"""A wake word's misses in noise and in rooms, and its false alarms, through the exported C.

python -m benchmarks.wake RUN --speech FOLDER --noise FOLDER --rooms FOLDER [--others FOLDER]
"""

import argparse
from pathlib import Path

import numpy as np
from scipy.signal import fftconvolve

from pipeline.data.listing import content_of, read_files
from pipeline.inputs.signal.front_end import frames_of
from pipeline.inputs.signal.store import Store
from pipeline.inputs.sound.files import read_sound, to_pcm
from pipeline.results.export_c import ExportedC
from pipeline.runs.run_folder import RunFolder
from pipeline.tasks.listing import gather
from pipeline.tasks.wake.listening import listener_of
from pipeline.tasks.wake.results import ExportedWake, StoredWords
from pipeline.tasks.wake.words import find_words, levels_of
from stm32_export.firmware.listening import listen

_SNR_DB = 10  # the word's power over the noise's
_SILENCE_S = (3, 1)  # before and after a take


def sounds_in(folder: Path, rate_hz: float) -> list[np.ndarray]:
    files = read_files(gather(folder, "sound"))
    return [read_sound(e.name, content_of(read), rate_hz).stretches[0].samples for e, read in files]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run", type=lambda path: RunFolder(Path(path).resolve()))
    parser.add_argument("--speech", type=Path, required=True, help="long recordings without the word")
    parser.add_argument("--noise", type=Path, required=True, help="long recordings to lay under the takes")
    parser.add_argument("--rooms", type=Path, required=True, help="impulse responses")
    parser.add_argument("--others", type=Path, help="clips of other words")
    options = parser.parse_args()
    run, rng = options.run, np.random.default_rng(0)
    plan, exported, stored = (
        run.record(ExportedWake.stage).plan,
        run.results(ExportedWake),
        run.results(StoredWords),
    )
    signal, store, labels = plan.signal, Store(stored.folder, plan.signal), stored.split("test").labels
    hop, step = listener_of(plan, exported.stream, exported.percent)[0].hop, frames_of(signal).step
    noises, rooms, speech = (
        sounds_in(f, signal.rate_hz) for f in (options.noise, options.rooms, options.speech)
    )

    def padded(clip: np.ndarray) -> np.ndarray:
        before, after = (round(seconds * signal.rate_hz) for seconds in _SILENCE_S)
        return np.pad(clip / 32768, ((before, after + -(before + len(clip) + after) % hop), (0, 0)))

    takes: dict[str, list[np.ndarray]] = {}
    for number, window in enumerate(store.windows("test")):
        clip = store.samples[window["first"] : window["end"]]
        found = find_words(levels_of(clip, signal))
        start, end = (frame * step for frame in found[0]) if found else (0, len(clip))
        take, noise, room = padded(clip), noises[number % len(noises)], rooms[number % len(rooms)] / 32768
        noise = noise[rng.integers(len(noise) - len(take)) :][: len(take)]
        echoed = fftconvolve(take, room)[: len(take)]
        for title, samples in {
            "Clean": take,
            f"Noise at {_SNR_DB} dB": take
            + noise * clip[start:end].std() / 32768 / noise.std() / 10 ** (_SNR_DB / 20),
            "Rooms": echoed * take.std() / echoed.std(),
            "First halves alone": padded(clip[: (start + end) // 2]),
            "Second halves alone": padded(clip[(start + end) // 2 :]),
        }.items():
            takes.setdefault(title, []).append(to_pcm(samples))
    if options.others:
        takes["Other words"] = [to_pcm(padded(clip)) for clip in sounds_in(options.others, signal.rate_hz)]

    every = [take for some in takes.values() for take in some]
    events = listen(run.results(ExportedC).folder, np.concatenate(every + speech)).events
    *of_takes, of_speech = np.split(events, np.cumsum([len(take) // hop for take in every]))
    for title, some in takes.items():
        heard, of_takes = of_takes[: len(some)], of_takes[len(some) :]
        if title.startswith(("First", "Second", "Other")):
            print(f"{title}: {sum((own >= 0).any() for own in heard)} of {len(some)} fired")
        else:
            missed = np.mean([label not in own for label, own in zip(labels, heard, strict=True)])
            print(f"{title}: {missed:.1%} missed, {sum((own >= 0).sum() > 1 for own in heard)} fired twice")
    count, hours = int((of_speech >= 0).sum()), sum(map(len, speech)) / signal.rate_hz / 3600
    print(f"At {exported.percent}%: {count} false alarms in {hours:.2f} hours, {count / hours:.1f} an hour")


if __name__ == "__main__":
    main()
