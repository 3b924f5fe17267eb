/** MoE ranks as Spark barrier tasks. */
package io.faro.moe.spark;
