/** A JVM takes segmentation faults for null pointers and stack overflows, and handles them itself. */
public class Host {
  static native int setTensor(String way);

  /** Makes cuDNN's debug callback call logged(). */
  static native int listen();

  static volatile Object garbage;
  static volatile long spins;
  static int nullsInCallback = 0;

  /** Once it is compiled, its loop faults whenever a collection stops the thread. */
  static void logged() {
    for (long i = 0; i < 20000; ++i) spins = i;
    try {
      length(null);
    } catch (NullPointerException e) {
      ++nullsInCallback;
    }
  }

  static String callbacksUnderLoad() {
    Thread collector =
        new Thread(
            () -> {
              while (true) {
                for (int i = 0; i < 1000; ++i) garbage = new int[1000];
                System.gc();
                java.util.concurrent.locks.LockSupport.parkNanos(2000000);
              }
            });
    collector.setDaemon(true);
    collector.start();
    listen();
    int succeeded = 0;
    for (int i = 0; i < 1000; ++i) succeeded += setTensor("callback") == 0 ? 1 : 0;
    return succeeded + " calls succeeded, " + nullsInCallback + " null pointers";
  }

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
    System.out.println("callbacks=" + callbacksUnderLoad());
    System.out.println("status=" + setTensor("segfault"));
    System.out.println("after=" + ownFaults());
  }
}
