import sys


class SchemaError(Exception):
    pass


class Context:
    def _throw(self, error):
        raise error

    def _deliver(self, error):
        self._throw(error)

    def add_issue(self, template, *args):
        self._deliver(SchemaError(template % args))

    def that(self, condition, template, *args):
        if not condition:
            self.add_issue(template, *args)

    def between(self, value, low, high):
        self.that(low <= value <= high, "%d is not in %d..%d", value, low, high)

    def port(self, value):
        self.between(value, 1, 65535)
        return value


def parse_listener(ctx, data):
    return ctx.port(80 + (data[9] & data[40] & 1) * 70000 + data[20])


def parse_upstream(ctx, data):
    return ctx.port(80 + (data[9] & 1) * 70000)


def load(data):
    ctx = Context()
    return [section(ctx, data) for section in (parse_listener, parse_upstream)]


with open(sys.argv[1], "rb") as f:
    content = f.read()
if len(content) >= 64:
    load(content)
