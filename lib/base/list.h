/* An intrusive, circular, doubly linked list. A head needs list_init(); a node of all zeroes is in no list. */
#pragma once

#include "base/macro.h"

struct list {
	struct list *next;
	struct list *prev;
};

static inline void list_init(struct list *head)
{
	head->next = head->prev = head;
}

static inline bool list_is_empty(const struct list *head)
{
	return head->next == head;
}

static inline bool list_is_linked(const struct list *node)
{
	return node->next;
}

/* Does nothing to a node that is in no list. */
static inline void list_remove(struct list *node)
{
	if (!list_is_linked(node))
		return;

	node->prev->next = node->next;
	node->next->prev = node->prev;
	*node = (struct list){};
}

/* Moves the node to the end of the list, from wherever it was. */
static inline void list_append(struct list *head, struct list *node)
{
	list_remove(node);
	*node = (struct list){ .next = head, .prev = head->prev };
	head->prev->next = node;
	head->prev = node;
}

#define LIST_ITEM(head, node, type, member) ((node) == (head) ? NULL : CONTAINER_OF(node, type, member))

/* NULL when the list is empty. */
#define LIST_FIRST(head, type, member) LIST_ITEM(head, (head)->next, type, member)

/* Declares `item` as each item in turn. The loop's body may remove or free that item, but no other. */
#define LIST_FOREACH(type, item, head, member)                    \
	for (type *item = LIST_FIRST(head, type, member), *_next; \
	     item && (_next = LIST_ITEM(head, item->member.next, type, member), true); item = _next)
