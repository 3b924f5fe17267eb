/** The rules that group rows before a join shuffles them. */
package io.faro.sql.pushdown;
