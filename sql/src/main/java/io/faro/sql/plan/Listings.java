package io.faro.sql.plan;

import io.faro.sql.compat.FileTables;
import io.faro.sql.compat.PinnedFileIndex;
import java.util.HashMap;
import java.util.HashSet;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Stream;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.execution.datasources.FileIndex;
import org.apache.spark.sql.execution.datasources.PartitioningAwareFileIndex;
import org.apache.spark.sql.types.StructType;

/**
 * Makes all scans of a table in one query read the same files. An insert changes a table's listing
 * in place, and Spark finds two listings of one folder equal even if they differ.
 */
public final class Listings {
  /** A table's files as they were when the query was planned, and how their paths are read. */
  public record Version(FileIndex listing, StructType partitionColumns, long fingerprint) {}

  private final IdentityHashMap<FileIndex, Version> versions = new IdentityHashMap<>();
  private final Map<Version, PinnedFileIndex> pinned = new HashMap<>();
  private final Set<FileIndex> wanted = new HashSet<>();

  /** Notes that the tables of this plan and of its subqueries must be pinned, and returns them. */
  public List<Version> add(LogicalPlan plan) {
    List<FileIndex> listings =
        new PlanNode(plan, null)
            .all().stream()
                .flatMap(node -> FileTables.listing(node.plan).stream())
                .filter(PartitioningAwareFileIndex.class::isInstance)
                .toList();
    wanted.addAll(listings);
    return listings.stream().map(this::version).toList();
  }

  private Version version(FileIndex listing) {
    return versions.computeIfAbsent(
        listing,
        unused ->
            new Version(
                listing,
                listing.partitionSchema(),
                ((PartitioningAwareFileIndex) listing).partitionSpec().hashCode()
                    + 31 * listing.sizeInBytes()
                    + Stream.of(listing.inputFiles()).mapToLong(String::hashCode).sum()));
  }

  /** Every scan of those tables is changed, so that equal parts of the query stay equal. */
  public LogicalPlan pinIn(LogicalPlan query) {
    return new PlanNode(query, null).rebuild((node, plan) -> pinned(plan));
  }

  private LogicalPlan pinned(LogicalPlan scan) {
    return FileTables.listing(scan)
        .filter(wanted::contains)
        .map(live -> pinned.computeIfAbsent(version(live), unused -> new PinnedFileIndex(live)))
        .map(listing -> FileTables.withListing(scan, listing))
        .orElse(scan);
  }

  /** The node itself, unless it is a scan that has been pinned. */
  public static LogicalPlan unpinned(LogicalPlan node) {
    return FileTables.listing(node).orElse(null) instanceof PinnedFileIndex pin
        ? FileTables.withListing(node, pin.live())
        : node;
  }
}
