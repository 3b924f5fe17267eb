package io.faro.sql.window;

import io.faro.sql.operator.Step;
import io.faro.sql.operator.StepRun;
import io.faro.sql.rows.RowSource;
import io.faro.sql.rows.RowType;
import io.faro.sql.sort.SortKey;
import java.util.List;
import java.util.Map;

/**
 * All functions of one window. Neighbours of the same reach share a pass over the rows.
 *
 * @param output the input's fields, and then one for each call
 */
record Windowing(
    RowType output, List<SortKey> partition, List<SortKey> order, List<WindowCall> calls)
    implements Step {
  @Override
  public String name() {
    return "FaroWindow";
  }

  @Override
  public Map<String, String> metrics() {
    return StepRun.MEMORY_METRICS;
  }

  @Override
  public RowSource apply(RowSource input, StepRun run) {
    int given = output.size() - calls.size();
    RowSource rows = input;
    for (int from = 0, to = 1; from < calls.size(); from = to++) {
      WindowCall.Reach reach = calls.get(from).reach();
      while (to < calls.size() && calls.get(to).reach() == reach) {
        to++;
      }
      WindowPass pass =
          new WindowPass(fields(0, given + from), partition, order, calls.subList(from, to));
      rows =
          reach == WindowCall.Reach.NEAR
              ? new RunningWindow(pass, rows)
              : new GroupWindow(pass, fields(given + from, given + to), rows, run.newSpace());
    }
    return rows;
  }

  private RowType fields(int from, int to) {
    return new RowType(output.fields().subList(from, to));
  }
}
