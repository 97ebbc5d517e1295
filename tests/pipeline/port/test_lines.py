import pytest

from pipeline.port.lines import Splitter, left_out, sampled, usual_width

STREAM = (
    b"7,8,9\r\n"  # the tail of 1237,8,9
    b"\x00\xfeIMU is ready\r\n104\r\n\r\n"
    b"1,2,3\r\n-0.5\t+6e2\t.25\t\r\n  4   5 6\n7, 8, 9,\r"
    b"1,2\n1,,3\n1,2,\xff3\n1,nan,3\n1,2,3.4.5\n1,2,31,2,3\n1e999,2,3\n1_0,2,3\n" + b" " * 2000 + b"1,2,3\n"
    b"battery: 3.1 V\n10,11,12\n13,14,1"
)


@pytest.mark.parametrize("chunk", [1, 7, len(STREAM)])
def test_only_whole_lines_of_the_usual_width_are_samples_however_they_arrive(chunk):
    splitter = Splitter()
    lines = [
        line for at in range(0, len(STREAM), chunk) for line in splitter.lines(0, STREAM[at : at + chunk])
    ]
    assert usual_width(lines) == 3
    samples = [line.text for line in lines if line.width == 3]
    assert samples == ["1,2,3", "-0.5,+6e2,.25", "4,5,6", "7,8,9", "10,11,12"]
    assert left_out(lines, 3) == {"messages": 2, "damaged or partial lines": 11}
    assert len(sampled(lines, 3)) == 5 + 9  # a damaged line took a sample's time, and a message none
