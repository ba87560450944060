"""Flips one bit at a time in every kind of file of a study and a pack, and sees what users would then get.

Run as `python -m support.study_flips SCRATCH FLIPS`. It prints how each kind of file fared.
"""

import hashlib
import json
import random
import shutil
import sys
from collections import Counter
from dataclasses import replace
from pathlib import Path

from nodalstaging.core.errors import InputError
from nodalstaging.study.collecting import collect
from nodalstaging.study.outcome import load_results
from nodalstaging.study.pack import OpenPack, read_manifest
from nodalstaging.study.packing import pack_study
from nodalstaging.study.record import Study
from nodalstaging.study.repair import repair_study, verify_study
from nodalstaging.study.voxels import load_scan
from support.study import opened, read_pack, read_steps

KINDS = (
    "study/study.sqlite",
    "study/study-spare.sqlite",
    "study/answers/R1.sqlite",
    "study/scans/*.scan",
    "study/reader-scans/*.scan",
    "study/frozen/*.sealed",
    "packs/R1/pack.json",
    "packs/R1/answers.sqlite",
    "packs/R1/scans/*.scan",
    "packs/R1/sealed/*.sealed",
    "returned.answers",
)


def prepare(folder):
    """Read a frozen and packed study half way. One read is in the pack and a returned file, and not yet collected."""
    pack = folder / "packs/R1"
    read_pack(pack, 3)
    collect(folder / "study", [pack])
    with opened(pack) as reading:
        read_steps(reading, 1)
        reading.pack.save_answers_file(folder / "returned.answers")


def analysed(folder, source):
    collect(folder / "study", [source])
    return replace(load_results(folder / "study"), looks=())


def seen_by_reader(pack):
    opened_pack = OpenPack(pack)
    try:
        scans = [opened_pack.scan(code) for code in opened_pack.manifest.nodes]
        advice = [opened_pack.results(code) for code in opened_pack.manifest.nodes]
        heat = [each.heat_map for results in advice for each in results.values()]
        numbers = [(each.p_ene, each.ene_call, each.warnings) for results in advice for each in results.values()]
        return read_manifest(pack), opened_pack.sheet.locks, numbers, list(map(digest, scans + heat))
    finally:
        opened_pack.close()


def digest(volume):
    return hashlib.sha256(volume.voxels.tobytes() + volume.affine.tobytes()).hexdigest()


def uses(folder, kind):
    """Each thing that a user does which depends on this kind of file."""
    study = folder / "study"

    def packed_again():
        return seen_by_reader(pack_study(study, folder / "again", ["R1"])[0])

    if kind == "returned.answers":
        return [lambda: analysed(folder, folder / kind)]
    if kind.startswith("packs"):
        return [lambda: analysed(folder, folder / "packs/R1"), lambda: seen_by_reader(folder / "packs/R1")]
    if kind.startswith("study/scans"):
        return [lambda: [digest(load_scan(study, code)) for code in Study(study).cases]]
    return [lambda: load_results(study), packed_again, lambda: analysed(folder, folder / "packs/R1")]


def mend(folder, intact, kind):
    if kind == "returned.answers":
        shutil.copyfile(intact / kind, folder / kind)
    elif kind.startswith("packs"):
        collect(folder / "study", [intact / "returned.answers"])
        pack_study(folder / "study", folder / "packs", ["R1"])
    else:
        repair_study(folder / "study", intact / "study")
        assert verify_study(folder / "study") == []
        shutil.rmtree(folder / "again", ignore_errors=True)


def flip_bits(intact, scratch, flips, seed=0):
    """Tally each flip as "unchanged" or "refused, then mended". Anything else fails."""
    rng, tally, expected, folder = random.Random(seed), Counter(), {}, scratch / "flipped"
    for number in range(-len(KINDS), flips):
        kind = KINDS[number % len(KINDS)]
        shutil.rmtree(folder, ignore_errors=True)
        shutil.copytree(intact, folder)
        if number < 0:
            expected[kind] = [use() for use in uses(folder, kind)]
            continue
        path = rng.choice(sorted(folder.glob(kind)))
        content = bytearray(path.read_bytes())
        # Much of an SQLite file is empty space, where a flip would prove little.
        place = rng.choice([at for at, byte in enumerate(content) if byte] if number % 4 else range(len(content)))
        content[place] ^= 1 << (bit := rng.randrange(8))
        path.write_bytes(content)
        where, refused = f"{kind}, byte {place}, bit {bit}", False
        for use, wanted in zip(uses(folder, kind), expected[kind], strict=True):
            try:
                assert use() == wanted, f"a silent change: {where}"
            except InputError:
                refused = True
                break
        if refused:
            mend(folder, intact, kind)
            assert uses(folder, kind)[-1]() == expected[kind][-1], f"not mended: {where}"
        tally[kind, "refused, then mended" if refused else "unchanged"] += 1
    return tally


def main(scratch, flips):
    from support.dualnet import write_narrow_model
    from support.study import make_packs

    make_packs(scratch / "intact", write_narrow_model(scratch / "model.onnx"))
    shutil.rmtree(scratch / "intact/source")
    shutil.rmtree(scratch / "intact/packs/R2")
    prepare(scratch / "intact")
    tally = flip_bits(scratch / "intact", scratch, flips)
    print(json.dumps({f"{kind}: {outcome}": count for (kind, outcome), count in sorted(tally.items())}, indent=1))


if __name__ == "__main__":
    main(Path(sys.argv[1]), int(sys.argv[2]))
