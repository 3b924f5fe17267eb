package io.faro.sql.rule;

import io.faro.spark.metrics.SqlNames;
import io.faro.spark.ui.RuleEvent;
import io.faro.sql.compat.Trees;
import io.faro.sql.conf.RuleSetting;
import java.util.ArrayList;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;
import org.apache.spark.SparkContext;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.catalyst.trees.TreeNodeTag;
import org.apache.spark.sql.execution.SparkPlan;

/**
 * What the rules have decided for one query, while it is planned and while it runs. The query's
 * nodes carry it as a tag. Thread-safe.
 */
public final class Decisions {
  private static final TreeNodeTag<Decisions> TAG = new TreeNodeTag<>("faro.decisions");

  /** One place of the query at which one rule may act. */
  public final class Place {
    private final RuleSetting rule;
    private final String subject;
    private final Set<RuleEvent> outcomes = new LinkedHashSet<>();

    private Place(RuleSetting rule, String subject) {
      this.rule = rule;
      this.subject = subject;
    }

    public void fired(String reason) {
      add(RuleEvent.FIRED, reason);
    }

    public void declined(String reason) {
      add(RuleEvent.DECLINED, reason);
    }

    void record(Outcome<?> outcome) {
      if (outcome instanceof Outcome.Fired<?> fired) {
        fired(fired.reason());
      } else if (outcome instanceof Outcome.Declined<?> declined) {
        declined(declined.reason());
      }
    }

    public void gaveUp(String reason) {
      add(RuleEvent.GAVE_UP, reason);
    }

    /** For a decision that is made after the last stage has been planned. */
    public void publish(SparkContext context) {
      Decisions.this.publish(context);
    }

    /** Spark plans a shared part once for each use, so an outcome may come again. */
    private void add(String outcome, String reason) {
      RuleEvent event = new RuleEvent(SqlNames.NO_QUERY, rule.id(), outcome, subject, reason);
      synchronized (Decisions.this) {
        if (outcomes.add(event)) {
          unpublished.add(event);
        }
      }
    }

    private Stream<String> sentences() {
      return outcomes.stream().map(RuleEvent::sentence);
    }
  }

  private final List<Place> places = new ArrayList<>();
  private final List<RuleEvent> unpublished = new ArrayList<>();

  /** In place of any that the plan has. Its leaves and subqueries may be other queries' too. */
  void attachTo(LogicalPlan plan) {
    Trees.descendants(plan).stream()
        .filter(node -> !Trees.children(node).isEmpty())
        .forEach(node -> node.setTagValue(TAG, this));
  }

  /** Takes back all that a rule has said. */
  synchronized void fail(RuleSetting rule) {
    places.removeIf(place -> place.rule == rule);
    unpublished.removeIf(event -> event.rule().equals(rule.id()));
    at(rule, "rewrite").declined("the rule has failed, and the driver's log says why");
  }

  static Optional<Decisions> of(LogicalPlan node) {
    return Trees.tag(node, TAG);
  }

  synchronized Place at(RuleSetting rule, String subject) {
    Place place = new Place(rule, subject);
    places.add(place);
    return place;
  }

  /** One place for all stages that have this subject. */
  synchronized Place sharedAt(RuleSetting rule, String subject) {
    return places.stream()
        .filter(place -> place.rule == rule && place.subject.equals(subject))
        .findFirst()
        .orElseGet(() -> at(rule, subject));
  }

  synchronized boolean hasAny() {
    return !places.isEmpty();
  }

  synchronized List<String> sentences(RuleSetting rule) {
    return places.stream().filter(place -> place.rule == rule).flatMap(Place::sentences).toList();
  }

  /** Posts the new decisions of the query that a physical plan belongs to. */
  public static void publishFor(SparkPlan plan, SparkContext context) {
    of(plan).ifPresent(decisions -> decisions.publish(context));
  }

  static Optional<Decisions> of(SparkPlan plan) {
    return Trees.descendants(plan).stream()
        .filter(operator -> operator.logicalLink().isDefined())
        .flatMap(operator -> of(operator.logicalLink().get()).stream())
        .findFirst();
  }

  synchronized void publish(SparkContext context) {
    long query =
        SqlNames.queryOf(context.getLocalProperty(SqlNames.QUERY_PROPERTY))
            .orElse(SqlNames.NO_QUERY);
    for (RuleEvent event : unpublished) {
      RuleGauges.of(context).count(event);
      context
          .listenerBus()
          .post(
              new RuleEvent(query, event.rule(), event.outcome(), event.subject(), event.reason()));
    }
    unpublished.clear();
  }
}
