import numpy as np
import pytest

from trueboard.competitions.publishing.records import places_in


@pytest.mark.parametrize("sought", [0, 10, 3000])
@pytest.mark.parametrize(
    ("largest", "kind"), [(50, np.uint32), (2000, np.uint32), (2**32, np.uint32), (2**64, np.uint64)]
)
def test_each_way_of_looking_up_gives_the_first_place(largest, kind, sought):
    random = np.random.default_rng(0)
    known = random.integers(0, largest, 1000, kind)
    wanted = random.choice(np.concatenate([known, known + kind(largest // 2)]), sought)
    listed = known.tolist()
    assert places_in(known, wanted).tolist() == [
        listed.index(each) if each in listed else -1 for each in wanted.tolist()
    ]
