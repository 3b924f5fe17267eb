package io.faro.soak.sql;

import java.util.SplittableRandom;

/** The types of random columns. Each has few values, so that joins find partners and miss some. */
enum SqlType {
  TINY("tinyint", Family.NUMBER, "-128 -1 0 1 2 3 4 5 127"),
  INT("int", Family.NUMBER, "-2147483648 -1 0 1 2 3 4 5 6 7 64 257"),
  LONG(
      "bigint",
      Family.NUMBER,
      "-9223372036854775808 -1 0 1 2 3 4 5 6 7 4294967297 9223372036854775807"),
  DECIMAL("decimal(9,2)", Family.NUMBER, "-1 0 1 1.5 2 2.01 3 4"),
  WIDE_DECIMAL("decimal(25,1)", Family.NUMBER, "-1 0 1 1.5 2 3 4 100000000000000000001"),
  DOUBLE("double", Family.NUMBER, "NaN -0.0 0.0 1 1.5 2 3 Infinity"),
  TEXT("string", Family.TEXT, "a A b B ab é  1 01 2 3"),
  COLLATED("string collate utf8_lcase", Family.TEXT, "a A b B ab AB c 1"),
  DATE("date", Family.TIME, "1500-01-01 1970-01-01 2000-02-29 2000-03-01 2001-01-01 2001-01-02"),
  TIMESTAMP("timestamp", Family.TIME, "1970-01-01 2000-02-29 2000-02-29T00:00:01 2001-01-01"),
  BOOLEAN("boolean", Family.BOOLEAN, "true false");

  /** Spark compares the types of a family through casts. */
  enum Family {
    NUMBER,
    TEXT,
    TIME,
    BOOLEAN
  }

  final String sql;
  final Family family;
  private final String values;

  SqlType(String sql, Family family, String values) {
    this.sql = sql;
    this.family = family;
    this.values = values;
  }

  String randomValue(SplittableRandom random) {
    String[] all = values.split(" ", -1);
    String text = "'" + all[random.nextInt(all.length)] + "'";
    return this == COLLATED
        ? "(" + text + " collate utf8_lcase)"
        : "cast(" + text + " as " + sql + ")";
  }

  String nullValue() {
    return "cast(null as " + sql + ")";
  }

  /** One form for all values that Spark finds equal, since any of them may stand for a group. */
  String normalised(String value) {
    return switch (this) {
      case DOUBLE -> value + " + 0.0d";
      case COLLATED -> "lower(" + value + ")";
      default -> value;
    };
  }
}
