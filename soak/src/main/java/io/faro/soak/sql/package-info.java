/** Runs random queries on stock Spark and on Faro, and compares all that a program can observe. */
package io.faro.soak.sql;
