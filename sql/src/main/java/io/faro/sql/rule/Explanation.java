package io.faro.sql.rule;

import io.faro.sql.compat.Sessions;
import io.faro.sql.conf.RuleSetting;
import io.faro.sql.conf.SqlSettings;
import io.faro.sql.plan.PlanNode;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.execution.QueryExecution;

/** What Python's {@code faro.explain} shows. */
public final class Explanation {
  private Explanation() {}

  /** A row with one sentence, and then rows of a rule and one of its decisions. It runs no job. */
  public static List<List<String>> of(QueryExecution query) {
    SparkSession session = Sessions.sessionOf(query);
    Optional<String> whyIdle = SqlSettings.whyNotInstalled(session.sparkContext().conf());
    if (whyIdle.isPresent() || query.analyzed().isStreaming()) {
      return List.of(
          List.of(
              "The SQL rules stand aside, because "
                  + whyIdle.orElse("this is a streaming query")
                  + "."));
    }
    List<PlanNode> nodes = new PlanNode(query.optimizedPlan(), null).all();
    Optional<Decisions> decisions =
        nodes.stream().flatMap(node -> Decisions.of(node.plan).stream()).findFirst();
    List<List<String>> rows = new ArrayList<>();
    rows.add(
        List.of(
            decisions.filter(Decisions::hasAny).isPresent()
                ? "What Faro's SQL rules have decided for this query:"
                : "The SQL rules have found nothing to act on in this query, outside its cached parts."
                    + " Faro's own operators are chosen only when it runs."));
    for (RuleSetting rule : RuleSetting.values()) {
      List<String> sentences = decisions.map(all -> all.sentences(rule)).orElse(List.of());
      if (sentences.isEmpty()) {
        rule.whyOff(session.sessionState().conf())
            .ifPresent(why -> rows.add(List.of(rule.title(), "Off, because " + why + ".")));
      }
      sentences.forEach(sentence -> rows.add(List.of(rule.title(), sentence)));
    }
    return rows;
  }
}
