import numpy as np
import pytest

from streamdet.errors import StreamdetError
from streamdet.recordings import open_recording

ROWS = 100


@pytest.fixture
def text(tmp_path):
    def opened(content):
        (tmp_path / "a.txt").write_bytes(content.encode())
        return open_recording(tmp_path / "a.txt", prf=1000).read()[:, 0, 0]

    return opened


@pytest.mark.parametrize(
    ("head", "row"),
    [
        ("", " -1.5000000e+000 2.5000000e-001\r\n"),
        ("\ufeffI,Q\n", "-1.5,0.25\n"),
        ("Run 5, cell 7\n\nI;Q;\n", "-1,5;0,25;\n;;\n"),
        ("", "-1,5\t0,25\n"),
        ("% from MATLAB\n# I Q\n", "-1.5, 0.25  # a remark\n"),
        ('"Q","I"\n', '"0.25","\N{MINUS SIGN}1.5"\n'),
        ("cell,real (V),imag (V)\n", "7,-1.5,0.25\n"),
    ],
)
def test_the_forms_that_people_save(text, head, row):
    assert np.array_equal(text(head + row * ROWS), np.full(ROWS, -1.5 + 0.25j))


def test_whole_counts_and_a_leading_pulse_number(text):
    assert (text("137,12\n" * ROWS) == 137 + 12j).all()
    assert (text("".join(f"{n},3,4\n" for n in range(ROWS))) == 3 + 4j).all()


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("1 2\n" * ROWS + "3\n", "line 101 is '3'"),
        ("1 2\n" * ROWS + "#DIV/0! 2\n1 2\n", "line 101"),
        ("1.5\n" * ROWS, "needs the phase"),
        ("".join(f"{n / 1000} 0.5\n" for n in range(ROWS)), "needs the phase"),
        ("amplitude,phase\n" + "1,2\n" * ROWS, "convert"),
        ("1 2 3 4\n" * ROWS, "4 columns"),
        ("Dear reader,\n", "not two columns"),
    ],
)
def test_refusals_name_the_cause(text, content, cause):
    with pytest.raises(StreamdetError, match=cause):
        text(content)


@pytest.mark.parametrize(
    "row", ["{},{},calm", '{},{},"calm, 2 m swell"', "{};{};calm sea", "{}\t{}\t", "{} {} calm"]
)
def test_other_columns_may_hold_words_if_the_heading_names_i_and_q(tmp_path, row):
    lines = [row.format("I", "Q").replace("calm", "note"), *(row.format(n, 0.5) for n in range(99))]
    (tmp_path / "a.csv").write_text("\n".join(lines))
    assert np.array_equal(
        open_recording(tmp_path / "a.csv", prf=1000).read().ravel(), np.arange(99) + 0.5j
    )
