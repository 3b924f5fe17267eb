/**
 * Gets a task's blocks. Read it in this order. Internal.
 *
 * <ol>
 *   <li>{@code OneSidedBlockSource} chooses each owner's path, and serves {@code MappedBlockSource}
 *       and then {@code RemoteBlockSource}.
 *   <li>For remote blocks, {@code TransferScheduler} decides when to request, {@code
 *       TransferPlanner} what, and {@code TransferRunner} moves it.
 *   <li>{@code BlockOutcomes} decides what follows each failure, and {@code TcpBlockSource} fetches
 *       what it leaves to TCP.
 * </ol>
 */
package io.faro.shuffle.fetch;
