/** Random SQL queries, each run with Faro's SQL rules forced on and with them off. */
package io.faro.bench.fuzz;
