import java.nio.file.Files;
import java.nio.file.Paths;
import java.util.function.Supplier;

public class Target {
    static final class Contracts {
        static RuntimeException create(String text) { return new IllegalStateException(text); }
        static void violated(String text) { throw create(text); }
        static void holds(boolean ok, Supplier<String> text) { if (!ok) violated(text.get()); }
        static void state(boolean ok, String format, Object... args) { holds(ok, () -> String.format(format, args)); }
        static void inRange(int value, int low, int high) {
            state(value >= low && value < high, "index %d is outside [%d, %d)", value, low, high);
        }
        static int index(int value, int size) { inRange(value, 0, size); return value; }
    }

    static int readConstantPool(byte[] d) { return Contracts.index((d[9] & d[40] & 1) * (16 + (d[20] & 255)), 16); }

    static int readAttributes(byte[] d) { return Contracts.index((d[9] & 1) * 16, 16); }

    static int readClass(byte[] d) { return readConstantPool(d) + readAttributes(d); }

    public static void main(String[] args) throws Exception {
        byte[] d = Files.readAllBytes(Paths.get(args[0]));
        if (d.length >= 64) readClass(d);
    }
}
