/**
 * Mixture-of-Experts dispatch and combine; start at {@link io.faro.moe.MoeContext}. This package
 * and {@code io.faro.moe.spark} are public, and the others below it are internal.
 */
package io.faro.moe;
