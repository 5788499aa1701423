// Measures the ink used by a vector drawing. Shapes share reference-counted pens.
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <vector>

[[noreturn]] static void die(const char *why) {
    std::fprintf(stderr, "drawing: %s\n", why);
    std::_Exit(1);
}

class Reader {
    std::FILE *in;

public:
    explicit Reader(std::FILE *file) : in(file) {}
    unsigned byte() {
        int c = std::fgetc(in);
        if (c == EOF) die("truncated");
        return c;
    }
    unsigned word() {
        unsigned low = byte();
        return low | byte() << 8;
    }
};

struct Pen {
    int refs = 1;
    unsigned width = 0, colour = 0;
    Pen *retain() {
        ++refs;
        return this;
    }
    void release() {
        if (--refs == 0) delete this;
    }
};

struct Point { int x, y; };

struct Shape {
    Pen *pen = nullptr;
    std::vector<Point> points;
    ~Shape() { pen->release(); }
    long ink() const {
        long length = 0;
        for (size_t i = 1; i < points.size(); i++)
            length += std::abs(points[i].x - points[i - 1].x) + std::abs(points[i].y - points[i - 1].y);
        return length * pen->width;
    }
};

class Drawing {
    enum Op { End, DefinePen, Polyline, Erase, Duplicate, Mirror };
    Pen *pens[8] = {};
    std::vector<Shape *> shapes;

    Shape *&pick(Reader &r) {
        unsigned index = r.word();
        if (index >= shapes.size() || !shapes[index]) die("no such shape");
        return shapes[index];
    }
    void definePen(Reader &r) {
        Pen *&slot = pens[r.byte() % 8];
        if (slot) slot->release();
        slot = new Pen;
        slot->width = r.byte();
        slot->colour = r.word();
    }
    void polyline(Reader &r) {
        Pen *pen = pens[r.byte() % 8];
        if (!pen) die("no such pen");
        Shape *shape = new Shape;
        shape->pen = pen->retain();
        for (unsigned n = r.byte(); n; n--)
            shape->points.push_back({int(r.word()), int(r.word())});
        shapes.push_back(shape);
    }
    void erase(Reader &r) {
        Shape *&shape = pick(r);
        delete shape;
        shape = nullptr;
    }
    void duplicate(Reader &r) {
        const Shape *from = pick(r);
        int shift = r.word();
        Shape *copy = new Shape;
        copy->pen = from->pen->retain();
        for (Point p : from->points) copy->points.push_back({p.x + shift, p.y});
        shapes.push_back(copy);
    }
    void mirror(Reader &r) {
        const Shape *from = pick(r);
        int axis = r.word();
        Shape *image = new Shape;
        image->pen = from->pen;
        for (Point p : from->points) image->points.push_back({2 * axis - p.x, p.y});
        shapes.push_back(image);
    }

public:
    void load(Reader &r) {
        for (;;) {
            switch (r.byte()) {
            case End: return;
            case DefinePen: definePen(r); break;
            case Polyline: polyline(r); break;
            case Erase: erase(r); break;
            case Duplicate: duplicate(r); break;
            case Mirror: mirror(r); break;
            default: die("unknown operation");
            }
        }
    }
    long ink() const {
        long total = 0;
        for (const Shape *shape : shapes)
            if (shape) total += shape->ink();
        return total;
    }
    ~Drawing() {
        for (Shape *shape : shapes) delete shape;
        for (Pen *pen : pens)
            if (pen) pen->release();
    }
};

int main(int argc, char **argv) {
    std::FILE *in = argc > 1 ? std::fopen(argv[1], "rb") : nullptr;
    char magic[4];
    if (!in || std::fread(magic, 1, 4, in) != 4 || std::memcmp(magic, "VDRW", 4)) die("not a drawing");
    Reader reader(in);
    Drawing drawing;
    drawing.load(reader);
    std::fclose(in);
    std::printf("ink %ld\n", drawing.ink());
}
