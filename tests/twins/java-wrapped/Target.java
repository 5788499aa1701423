import java.nio.file.*;
public class Target {
    static int parseWidth(String s) { return Integer.parseInt(s); }
    static int parseHeight(String s) { return Integer.parseInt(s); }
    static void load(byte[] d) throws java.io.IOException {
        try {
            String s = "x".concat(String.valueOf(d[20]));
            System.out.println((d[40] & 1) == 1 ? parseWidth(s) : parseHeight(s));
        } catch (RuntimeException e) {
            throw new java.io.IOException("bad field", e);
        }
    }
    public static void main(String[] args) throws Exception {
        byte[] d = Files.readAllBytes(Path.of(args[0]));
        try {
            if (d.length >= 64 && (d[9] & 1) == 1) load(d);
        } catch (java.io.IOException e) {
            throw new IllegalStateException("cannot load", e);
        }
    }
}
