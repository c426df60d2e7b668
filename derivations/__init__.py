"""One script for each published result: it derives the result, checks it and writes its page."""
