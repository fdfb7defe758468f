#include <stdio.h>

#include "sqlite3.h"

static const char WORK[] =
    "create table item(id integer primary key, shelf int, price real, label text);"
    "with recursive n(i) as (select 1 union all select i + 1 from n where i < 12000)"
    "  insert into item select i, i * 7919 % 311, i * 31 % 997 / 4.0, printf('%x', i * 48271 % 65537) from n;"
    "create index by_shelf on item(shelf, label);"
    "select shelf, count(*), sum(price) from item group by shelf order by 3 desc, 1 limit 3;"
    "select count(*) from item a join item b on a.shelf = b.shelf and a.label < b.label where a.id < 1500;"
    "update item set price = price * 2, label = upper(label) where label like '%a%';"
    "delete from item where id % 3 = 0;"
    "select label, price from item order by price desc, label limit 3;";

static int show(void *unused, int count, char **values, char **names) {
    while (count--) printf("%s%c", *values++, count ? ' ' : '\n');
    return 0;
}

int main(void) {
    sqlite3 *base;
    return sqlite3_open(":memory:", &base) || sqlite3_exec(base, WORK, show, NULL, NULL);
}
