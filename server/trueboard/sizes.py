"""The stated limits. Anything past one is refused before the work starts."""

MB = 2**20

MOST_ROWS = 10_000_000
MOST_CLASSES = 10_000
MOST_COLUMNS = 20_000
MOST_IN_BATCH = 1000
MOST_JSON_LISTS = 1_100_000
MOST_SUBMISSIONS = 1_000_000_000
MOST_ROSTER_ROWS = 10_000
MOST_ENTRIES_PER_TEAM = 100
MOST_COMPARED_ENTRIES = 5000  # a larger board has no possible ranks
MOST_DATA_FILES = 100
MOST_ATTACHMENTS = 100  # of one submission
LONGEST_CELL = 200  # an id or a class, in bytes
LARGEST_NUMBER = 1e100  # so that no loss can overflow, which would depend on the labels

LARGEST_BODY = 512 * MB
LARGEST_MODEL = 128 * MB
LARGEST_JSON = 32 * MB
LARGEST_FORM = 1 * MB
LARGEST_ROSTER = 8 * MB
LARGEST_ATTACHMENTS = 25 * MB  # all of one submission's together

USUAL_DAILY_QUOTA = 10  # for a competition on uploaded labels


def in_words(size: int) -> str:
    return f"{size / MB:,.1f} MB" if size >= MB else f"{size:,} bytes"
