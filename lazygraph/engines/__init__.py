"""Two engines with one meaning: the reference reruns a program, and the tape replays a recording of it."""
