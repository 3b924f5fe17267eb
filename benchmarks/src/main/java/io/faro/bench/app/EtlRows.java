package io.faro.bench.app;

import java.math.BigDecimal;
import java.time.Duration;
import java.time.Instant;
import java.util.Iterator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.SplittableRandom;
import java.util.UUID;
import java.util.stream.LongStream;
import java.util.stream.Stream;

/**
 * A table of the pipeline: 20 million clicks of 2 million users at scale 1. Users have UUIDs, and a
 * tenth of them make half of all clicks. Clicks come in visits, and the files are in the order of
 * the visits' times.
 */
record EtlRows(String name, double scale) implements GeneratedTable {
  static final List<String> NAMES = List.of("events", "users");

  private static final long ROWS_PER_CHUNK = 1_000_000;
  private static final int OPEN_VISITS = 5_000;
  private static final int CLICKS_OF_A_VISIT = 5;
  private static final long START = Instant.parse("2026-01-01T00:00:00Z").getEpochSecond();
  private static final long SECONDS = Duration.ofDays(30).toSeconds();
  private static final List<String> DEVICES = List.of("phone", "laptop", "tablet", "television");

  private boolean hasEvents() {
    return name.equals("events");
  }

  @Override
  public Map<String, String> columns() {
    Map<String, String> types = new LinkedHashMap<>();
    String all =
        hasEvents()
            ? "event_id bigint;user_id string;time timestamp;country string;device string;page string;shop int;amount decimal(12,2)"
            : "user_id string;segment string;discount decimal(4,3)";
    Stream.of(all.split(";", -1))
        .map(column -> column.split(" ", 2))
        .forEach(parts -> types.put(parts[0], parts[1]));
    return types;
  }

  @Override
  public Optional<String> date() {
    return Optional.empty();
  }

  private long users() {
    return Math.max(1, (long) (2_000_000 * scale));
  }

  @Override
  public long size() {
    return hasEvents() ? 10 * users() : users();
  }

  @Override
  public int chunks() {
    return (int) Math.max(1, size() / ROWS_PER_CHUNK);
  }

  @Override
  public Iterator<List<String>> rows(int chunk) {
    SplittableRandom random = new SplittableRandom(chunk);
    long[] visitors =
        LongStream.generate(() -> skewed(random, users())).limit(OPEN_VISITS).toArray();
    return LongStream.range(size() * (chunk - 1) / chunks(), size() * chunk / chunks())
        .mapToObj(
            id ->
                hasEvents()
                    ? event(id, visitors, random)
                    : List.of(
                        uuid(id), "segment-" + random.nextInt(40), "0." + random.nextInt(100, 400)))
        .iterator();
  }

  private List<String> event(long id, long[] visitors, SplittableRandom random) {
    int visit = random.nextInt(visitors.length);
    if (random.nextInt(CLICKS_OF_A_VISIT) == 0) {
      visitors[visit] = skewed(random, users());
    }
    SplittableRandom person = new SplittableRandom(~visitors[visit]);
    return List.of(
        "" + id,
        uuid(visitors[visit]),
        Instant.ofEpochSecond(START + (long) ((double) id / (double) size() * (double) SECONDS))
            .toString(),
        "country-" + skewed(person, 60),
        DEVICES.get((int) skewed(person, DEVICES.size())),
        "/products/item-" + skewed(random, 20_000),
        "" + random.nextLong(Math.max(1, users() / 4)),
        BigDecimal.valueOf(random.nextInt(50_000), 2).toString());
  }

  private static long skewed(SplittableRandom random, long count) {
    return (long) (Math.pow(random.nextDouble(), 3.3) * (double) count);
  }

  private static String uuid(long user) {
    SplittableRandom bits = new SplittableRandom(user);
    return new UUID(bits.nextLong(), bits.nextLong()).toString();
  }
}
