package io.faro.sql.joinfilter;

import io.faro.sql.compat.Trees;
import io.faro.sql.joinfilter.keys.KeyProbe;
import io.faro.sql.plan.Lineage;
import io.faro.sql.plan.PlanNode;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.spark.sql.catalyst.expressions.And;
import org.apache.spark.sql.catalyst.expressions.Attribute;
import org.apache.spark.sql.catalyst.expressions.BoundReference;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.Or;

/**
 * Turns the chosen filters into conditions on scans, such that {@link Twins} get the same ones.
 * Twins keep the filters that they share. Beyond those, they pass each row that any of them wants.
 */
final class ScanConditions {
  /** With more alternatives than this, too few rows fail all of them. */
  private static final int MAX_ALTERNATIVES = 4;

  /** A filter on a scan. Its keys name columns by position, so they are equal for twins. */
  private record Test(List<Expression> keys, Expression subquery) {}

  private final KeySubqueries subqueries;
  private final List<Selection.Choice> choices;
  private final List<List<PlanNode>> allTwins;
  private final Map<PlanNode, List<Test>> applied = new HashMap<>();

  ScanConditions(List<Selection.Choice> choices, List<PlanNode> scans, KeySubqueries subqueries) {
    this.subqueries = subqueries;
    this.choices = new ArrayList<>(choices);
    allTwins =
        Twins.among(
            scans,
            choices.stream()
                .flatMap(choice -> choice.target().stream())
                .map(Placement::scan)
                .collect(Collectors.toSet()));
  }

  Map<PlanNode, List<Expression>> byScan() {
    Optional<Selection.Choice> unshared;
    do {
      unshared = choices.stream().filter(choice -> !hasSharedStrictPlacements(choice)).findFirst();
      unshared.ifPresent(choices::remove);
    } while (unshared.isPresent());

    // A twin that keeps rows for others gains less than was estimated, so it may spend less too.
    Set<Expression> affordable =
        choices.stream()
            .filter(Selection.Choice::isCheap)
            .map(choice -> subqueries.of(choice.source()))
            .collect(Collectors.toSet());
    Map<PlanNode, List<Expression>> conditions = new HashMap<>();
    for (List<PlanNode> twins : allTwins) {
      List<Test> shared = shared(twins);
      List<List<Test>> alternatives = alternatives(twins, shared, affordable);
      KeyProbe.Mode lenient =
          needsARow(twins) ? KeyProbe.Mode.KEEPS_A_ROW : KeyProbe.Mode.MAY_PAUSE;
      for (PlanNode scan : twins) {
        applied.put(
            scan,
            Stream.concat(shared.stream(), alternatives.stream().flatMap(List::stream)).toList());
        List<Expression> all = new ArrayList<>();
        for (Test test : shared) {
          boolean strict = isStrict(test, twins);
          all.add(condition(test, scan, strict ? KeyProbe.Mode.NEVER_PAUSES : lenient));
        }
        alternatives.stream()
            .flatMap(
                one ->
                    one.stream()
                        .map(test -> condition(test, scan, lenient))
                        .reduce(And::new)
                        .stream())
            .reduce(Or::new)
            .ifPresent(all::add);
        conditions.put(scan, all);
      }
    }
    return conditions;
  }

  /** Whether {@link #byScan} has put a filter on any scan. */
  boolean has(Selection.Choice choice) {
    return choices.contains(choice)
        && choice.target().stream()
            .anyMatch(
                placement ->
                    applied
                        .getOrDefault(placement.scan(), List.of())
                        .contains(test(choice, placement)));
  }

  private static boolean needsARow(List<PlanNode> twins) {
    return twins.stream().anyMatch(OuterJoins::needRowOf);
  }

  /** A strict placement cannot be weakened for a twin. */
  private boolean hasSharedStrictPlacements(Selection.Choice choice) {
    return choice.target().stream()
        .filter(placement -> placement.kind() == Placement.Kind.STRICT)
        .allMatch(
            placement ->
                allTwins.stream()
                    .filter(twins -> twins.contains(placement.scan()))
                    .allMatch(
                        twins ->
                            !needsARow(twins) && shared(twins).contains(test(choice, placement))));
  }

  /** Those that need no hash come first. */
  private List<Test> shared(List<PlanNode> twins) {
    List<Test> shared = new ArrayList<>(tests(twins.get(0), placement -> true));
    twins.forEach(twin -> shared.retainAll(tests(twin, placement -> true)));
    shared.sort(Comparator.comparing(test -> !FilterForm.isPlainInteger(test.keys())));
    return shared;
  }

  /** What each twin wants beyond the shared filters, or nothing if one wants all rows. */
  private List<List<Test>> alternatives(
      List<PlanNode> twins, List<Test> shared, Set<Expression> affordable) {
    List<List<Test>> alternatives =
        twins.stream()
            .map(
                twin ->
                    tests(twin, placement -> true).stream()
                        .filter(
                            test -> !shared.contains(test) && affordable.contains(test.subquery()))
                        .toList())
            .distinct()
            .toList();
    return alternatives.contains(List.of()) || alternatives.size() > MAX_ALTERNATIVES
        ? List.of()
        : alternatives;
  }

  private boolean isStrict(Test test, List<PlanNode> twins) {
    return twins.stream()
        .anyMatch(
            twin ->
                tests(twin, placement -> placement.kind() == Placement.Kind.STRICT).contains(test));
  }

  private List<Test> tests(PlanNode scan, Predicate<Placement> wanted) {
    return choices.stream()
        .flatMap(
            choice ->
                choice.target().stream()
                    .filter(placement -> placement.scan() == scan && wanted.test(placement))
                    .map(placement -> test(choice, placement)))
        .distinct()
        .toList();
  }

  private Test test(Selection.Choice choice, Placement placement) {
    List<Attribute> columns = Trees.output(placement.scan().plan);
    return new Test(
        Lineage.substitute(placement.keys(), columns, positions(columns)),
        subqueries.of(choice.source()));
  }

  private Expression condition(Test test, PlanNode scan, KeyProbe.Mode mode) {
    List<Attribute> columns = Trees.output(scan.plan);
    List<Expression> keys = Lineage.substitute(test.keys(), positions(columns), columns);
    return subqueries.form().test(keys, test.subquery(), mode);
  }

  private static List<BoundReference> positions(List<Attribute> columns) {
    return IntStream.range(0, columns.size())
        .mapToObj(i -> new BoundReference(i, columns.get(i).dataType(), true))
        .toList();
  }
}
