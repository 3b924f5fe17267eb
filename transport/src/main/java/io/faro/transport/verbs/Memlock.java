package io.faro.transport.verbs;

import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** How much memory this process may pin. */
public final class Memlock {
  public static final String FIX =
      "raise it with 'ulimit -l unlimited', LimitMEMLOCK=infinity or, for root, the IPC_LOCK capability";
  private static final int CAP_IPC_LOCK = 14;
  private static final int CAP_SYS_MODULE = 16;

  private Memlock() {}

  public static long limitBytes() throws IOException {
    // The kernel honours the capability only in the first user namespace, which maps every id.
    boolean firstNamespace =
        field("/proc/self/uid_map", "(?m)^\\s*0\\s+0\\s+(\\d+)").equals("4294967295");
    String capabilities = field("/proc/self/status", "CapEff:\\s*(\\w+)");
    if (firstNamespace
        && (Long.parseUnsignedLong("0" + capabilities, 16) & (1L << CAP_IPC_LOCK)) != 0) {
      return Long.MAX_VALUE;
    }
    String limit = field("/proc/self/limits", "Max locked memory\\s+(\\d+)");
    return limit.isEmpty() ? Long.MAX_VALUE : Long.parseLong(limit);
  }

  /**
   * Whether a container was given IPC_LOCK, and this process cannot use it. Outside containers
   * every capability is allowed.
   *
   * @param status the text of /proc/self/status
   */
  public static boolean hasIdleCapability(String status) {
    long allowed = Long.parseUnsignedLong("0" + fieldOf(status, "CapBnd:\\s*(\\w+)"), 16);
    long effective = Long.parseUnsignedLong("0" + fieldOf(status, "CapEff:\\s*(\\w+)"), 16);
    return (allowed & ~effective & (1L << CAP_IPC_LOCK)) != 0
        && (allowed & (1L << CAP_SYS_MODULE)) == 0;
  }

  private static String field(String file, String pattern) throws IOException {
    Path path = Path.of(file);
    return fieldOf(
        Files.exists(path) ? Files.readString(path, StandardCharsets.ISO_8859_1) : "", pattern);
  }

  private static String fieldOf(String text, String pattern) {
    Matcher found = Pattern.compile(pattern).matcher(text);
    return found.find() ? found.group(1) : "";
  }
}
