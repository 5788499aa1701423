import json, os, sys, threading, time, traceback

def read_meta(d):
    return json.loads(" " * d[20] + "{")
def read_tags(d):
    return json.loads(" " * d[20] + "{")
def step(d):
    return (read_meta if d[40] & 1 else read_tags)(d)
class Slow:
    def write(self, s):
        os.write(2, s.encode())
        if s.endswith("\n"):
            turn.release()
            logged.acquire()
    def flush(self):
        pass
turn, logged = threading.Semaphore(0), threading.Semaphore(0)
def chatter(n):
    while turn.acquire():
        n += 1
        os.write(2, b"worker: heartbeat %d\n" % n)
        logged.release()
def run(d):
    threading.Thread(target=chatter, args=(d[20],), daemon=True).start()
    sys.stderr = Slow()
    step(d)

d = open(sys.argv[1], "rb").read()
if len(d) >= 64 and d[9] & 1:
    run(d)
