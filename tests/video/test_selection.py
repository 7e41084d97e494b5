import pytest

from flicker.errors import UsageError
from flicker.video.selection import format_time, parse_time


@pytest.mark.parametrize(
    ("text", "seconds"), [("90", 90), (" 1:30 ", 90), ("1:23:45.5", 5025.5), ("90:00", 5400)]
)
def test_times_as_people_write_them(text, seconds):
    assert parse_time(text) == parse_time(format_time(seconds)) == seconds


@pytest.mark.parametrize("text", ["", "-5", "1:75", "1,5", "nan", "1:2:3:4"])
def test_other_times_are_refused(text):
    with pytest.raises(UsageError, match="not a time"):
        parse_time(text)
