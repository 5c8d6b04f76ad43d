#include "base/list.h"

cgw_list *cgw_list_shift(cgw_list *head)
{
    if (cgw_list_is_empty(head))
        return NULL;
    cgw_list *first = head->next;
    cgw_list_remove(first);
    return first;
}
