package io.faro.soak.sql;

import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.SplittableRandom;

/** Random values and conditions over some columns. */
final class RandomExpressions {
  /** A Java function of an int, and the same one declared as non-deterministic. */
  static final String UDF = "half";

  static final String VOLATILE_UDF = "volatile_half";

  record Value(String sql, SqlType type) {}

  private final SplittableRandom random;
  private final Set<String> features;

  /** What is used gets added to {@code features}. */
  RandomExpressions(SplittableRandom random, Set<String> features) {
    this.random = random;
    this.features = features;
  }

  <T> T pick(List<T> choices) {
    return choices.get(random.nextInt(choices.size()));
  }

  boolean oneIn(int chances) {
    return random.nextInt(chances) == 0;
  }

  String using(String feature, String sql) {
    features.add(feature);
    return sql;
  }

  /** Mostly the column itself. */
  Value from(Relation.Column column) {
    String name = column.name();
    SqlType type = column.type();
    if (!oneIn(3)) {
      return new Value(name, type);
    } else if (type == SqlType.INT) {
      return fromInt(name);
    } else if (type == SqlType.TEXT) {
      return oneIn(3)
          ? new Value(using("failing expression", "cast(" + name + " as int)"), SqlType.INT)
          : new Value(pick(List.of("upper(%s)", "substring(%s, 1, 1)")).formatted(name), type);
    }
    return new Value("coalesce(" + name + ", " + type.randomValue(random) + ")", type);
  }

  private Value fromInt(String name) {
    return switch (random.nextInt(12)) {
      case 0, 1 -> new Value(using("cast", "cast(" + name + " as bigint)"), SqlType.LONG);
      case 2 -> new Value(using("cast", "cast(" + name + " as string)"), SqlType.TEXT);
      case 3 ->
          new Value(using("failing expression", "cast(" + name + " as tinyint)"), SqlType.TINY);
      case 4 -> new Value(using("failing expression", "6 div " + name), SqlType.LONG);
      case 5 ->
          new Value(
              using("failing expression", "6 div if(" + name + " is null, 0, 1)"), SqlType.LONG);
      case 6 -> new Value(using("UDF", UDF + "(" + name + ")"), SqlType.INT);
      case 7 -> new Value(using("non-deterministic", VOLATILE_UDF + "(" + name + ")"), SqlType.INT);
      case 8 -> new Value("coalesce(" + name + ", 1)", SqlType.INT);
      default -> new Value(name + " % 4", SqlType.INT);
    };
  }

  String condition(List<Relation.Column> columns) {
    Value value = from(pick(columns));
    String constant = value.type().randomValue(random);
    return switch (random.nextInt(14)) {
      case 0 -> "(" + condition(columns) + " or " + condition(columns) + ")";
      case 1 -> value.sql() + pick(List.of(" is null", " is not null"));
      case 2, 3 ->
          "%s in (%s, %s, %s)"
              .formatted(
                  value.sql(),
                  constant,
                  value.type().randomValue(random),
                  value.type().randomValue(random));
      case 4 -> value.sql() + " = " + constant;
      default -> value.sql() + pick(List.of(" < ", " >= ", " <> ", " <> ")) + constant;
    };
  }

  /** A column of each side that can be compared, if there are such. */
  Optional<List<Value>> comparable(Relation left, Relation right) {
    boolean sameType = !oneIn(4);
    List<List<Relation.Column>> pairs = new ArrayList<>();
    for (Relation.Column first : left.columns()) {
      for (Relation.Column second : right.columns()) {
        if (sameType
            ? first.type() == second.type()
            : first.type().family == second.type().family) {
          pairs.add(List.of(first, second));
        }
      }
    }
    if (pairs.isEmpty()) {
      return Optional.empty();
    }
    List<Relation.Column> pair = pick(pairs);
    features.add(
        pair.get(0).type() == pair.get(1).type() ? "key " + pair.get(0).type().sql : "cast");
    Value changed = from(pair.get(0));
    boolean usable =
        changed.type().family == pair.get(1).type().family && !changed.sql().contains(VOLATILE_UDF);
    return Optional.of(
        List.of(
            usable && oneIn(2) ? changed : new Value(pair.get(0).name(), pair.get(0).type()),
            new Value(pair.get(1).name(), pair.get(1).type())));
  }

  String joinCondition(Relation left, Relation right) {
    List<String> parts = new ArrayList<>();
    for (int keys = oneIn(4) ? 2 : 1; keys > 0; keys--) {
      comparable(left, right)
          .ifPresent(
              pair ->
                  parts.add(
                      pair.get(0).sql()
                          + (oneIn(5) ? using("null-safe key", " <=> ") : " = ")
                          + pair.get(1).sql()));
    }
    if (parts.size() > 1) {
      features.add("composite key");
    }
    if (oneIn(6)) {
      comparable(left, right)
          .ifPresent(pair -> parts.add(pair.get(0).sql() + " <= " + pair.get(1).sql()));
    }
    return parts.isEmpty() ? "true" : String.join(" and ", parts);
  }
}
