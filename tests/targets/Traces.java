// Planted Java failures. The input is a word that picks one, then a number.
import java.io.File;
import java.util.ArrayList;
import java.util.Scanner;

public class Traces {
    static final int[] TABLE = {};
    static int number;

    static void left() { number = TABLE[number]; }

    static void right() { number = TABLE[number]; }

    static void wrapped(Runnable step) {
        try {
            step.run();
        } catch (RuntimeException cause) {
            IllegalStateException error = new IllegalStateException("bad record\n" + number, cause);
            if (number > 0) error.addSuppressed(new Exception("while closing", new Error()));
            throw error;
        }
    }

    static void reported(Runnable step) {
        try {
            step.run();
        } catch (RuntimeException cause) {
            cause.printStackTrace();
        }
    }

    static int ping(int depth) { return pong(depth + 1); }

    static int pong(int depth) { return ping(depth + 1); }

    static int descend(int depth) { return depth > 0 ? descend(depth - 1) : ping(0); }

    public static void main(String[] arguments) throws Exception {
        Scanner input = new Scanner(new File(arguments[0]));
        String word = input.next();
        number = input.hasNextInt() ? input.nextInt() : 0;
        Runnable step = word.endsWith("right") ? Traces::right : Traces::left;
        if (word.equals("after-report")) reported(Traces::right);
        if (word.startsWith("plain") || word.equals("after-report")) step.run();
        if (word.startsWith("wrapped")) wrapped(step);
        if (word.equals("survived") || word.equals("rejected")) reported(step);
        if (word.equals("rejected")) System.exit(1);
        if (word.equals("recursion")) descend(number);
        if (word.equals("library")) new ArrayList<String>().get(number);
    }
}
