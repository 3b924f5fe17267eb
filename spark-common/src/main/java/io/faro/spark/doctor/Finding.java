package io.faro.spark.doctor;

/**
 * One thing that the doctor has seen.
 *
 * @param check a stable name, for scripts
 * @param fix empty if all is well
 */
public record Finding(String check, Status status, String detail, String fix) {
  public enum Status {
    OK,
    /** It works, or is optional, but something is lost. */
    WARN,
    FAIL
  }

  public static Finding ok(String check, String detail) {
    return new Finding(check, Status.OK, detail, "");
  }

  public static Finding warn(String check, String detail, String fix) {
    return new Finding(check, Status.WARN, detail, fix);
  }

  public static Finding fail(String check, String detail, String fix) {
    return new Finding(check, Status.FAIL, detail, fix);
  }
}
