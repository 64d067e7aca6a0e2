/** A JVM takes segmentation faults for null pointers and stack overflows, and handles them itself. */
public class Host {
  static native int setTensor(String way);

  static int length(int[] values) {
    return values.length;
  }

  static int descend(int depth) {
    return descend(depth + 1) + 1;
  }

  static String ownFaults() {
    int nulls = 0;
    int overflows = 0;
    for (int i = 0; i < 40000; ++i) {
      try {
        length(i % 2 == 0 ? null : new int[1]);
      } catch (NullPointerException e) {
        ++nulls;
      }
    }
    try {
      descend(0);
    } catch (StackOverflowError e) {
      ++overflows;
    }
    return nulls + " null pointers, " + overflows + " overflow";
  }

  public static void main(String[] arguments) {
    System.load(arguments[0]);
    System.out.println("healthy=" + setTensor(""));
    System.out.println("before=" + ownFaults());
    System.out.println("status=" + setTensor("segfault"));
    System.out.println("after=" + ownFaults());
  }
}
