/** The rule {@link io.faro.sql.hashjoin.HashJoins}, and the memory that its tables take. */
package io.faro.sql.hashjoin;
