"""Planted Python failures. The input is a word that picks one, then a number."""
import json
import sys
import threading
import traceback

word, _, number = open(sys.argv[1]).read().partition(" ")
number = int(number or 0)
TABLE = {}


def left():
    return TABLE[number]


def right():
    return TABLE[number]


def wrapped(step):
    try:
        step()
    except KeyError as cause:
        raise ValueError(f"bad record {number}") from cause


def reported(step):
    try:
        step()
    except KeyError:
        traceback.print_exc()


def ping(depth):
    return pong(depth + 1)


def pong(depth):
    return ping(depth + 1)


def descend(depth):
    return descend(depth - 1) if depth else ping(0)


def grouped(step):
    try:
        step()
    except KeyError as error:
        member = error
    raise ExceptionGroup("records", [member])


def parse():
    return json.loads("[" * (number + 1))


def main():
    step = right if word.endswith("right") else left
    print(f"Record: {number}")
    if word.startswith("plain"):
        step()
    if word.startswith("wrapped"):
        wrapped(step)
    if word.startswith("grouped"):
        grouped(step)
    if word == "after-report":
        reported(right)
        step()
    if word in ("survived", "rejected"):
        reported(step)
        sys.exit(word == "rejected")
    if word == "thread":
        thread = threading.Thread(target=step)
        thread.start()
        thread.join()
    if word == "recursion":
        descend(number)
    if word == "library":
        parse()


main()
