/** The rule {@link io.faro.sql.joinfilter.JoinFilters}, with its expressions and operators. */
package io.faro.sql.joinfilter;
