import subprocess
import sys

from visipam import map_markers
from visipam.stimuli.objects import built_in


def test_a_pair_that_has_been_mapped_takes_new_markers_without_torch(dinov2):
    cow, dog = built_in("Cow"), built_in("Dog")
    expected = map_markers(cow.shape, dog.shape, [cow.keypoints["tail"], cow.keypoints["nose"]]).points[1]
    program = (
        "import sys, visipam; from visipam.stimuli.objects import built_in as get;"
        "found = visipam.map_markers(get('Cow').shape, get('Dog').shape, [get('Cow').keypoints['nose']]);"
        "print(found.points[0].round(6).tolist(), 'torch' in sys.modules)"
    )
    printed = subprocess.run([sys.executable, "-c", program], check=True, capture_output=True, text=True).stdout
    assert printed.strip() == f"{expected.round(6).tolist()} False"
