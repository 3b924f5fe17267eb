/** MoE layers on DataFrames, and ranks as Spark barrier tasks. */
package io.faro.moe.spark;
