import pytest
from documents.made import passages

SOURCES = {
    "a.py": (
        '''
LIMIT = 3

class Cache(Base):
    """Text that looks like code:
def fake():
    """

    # Kept short.
    @cached(
        size=3,
    )
    async def get(
        self, key
    ):
        def inner(): pass
        return key

    policy = "oldest"

def main():
    pass

main()
''',
        ["", "Cache", "Cache > get", "Cache", "main", ""],
    ),
    "a.js": (
        """
export default class Cart extends Base {
  static async total(items) {
    if (items) {
      return 1;
    }
  }
}
export const load = async (url) => {
  fetch(url);
};
function* ids() {
}
run(1, function () {
  if (x) {
  }
});
""",
        ["Cart > total", "load", "ids", ""],
    ),
    "a.ts": (
        "interface Row {\n  id(): number;\n}\nclass A<T> {\n  private get(key: string): T | null {\n  }\n}",
        ["Row", "A > get"],
    ),
    "a.java": (
        """
/** A shop. */
public final class Shop {
    private int size = count(3);

    @Override
    public static <T> List<T> items(int a,
            int b) throws IOException {
        return null;
    }

    Shop() {
    }
}
""",
        ["Shop", "Shop > items", "Shop"],
    ),
    "a.cs": (
        "namespace Till\n{\n  public class Sale\n  {\n"
        "    int n;\n    [Pure]\n    public int Sum()\n    {\n    }\n  }\n}",
        ["Till > Sale", "Till > Sale > Sum"],
    ),
    "a.c": (
        """
int declared(void);
struct point {
    int x;
};
static struct point *
make(int x)
{
#ifdef X
fail:
    return 0;
#endif
}
struct point *copy(struct point *p) {
}
""",
        ["", "point", "make", "copy"],
    ),
    "a.cpp": (
        "class Pool {\npublic:\n  int size() const { return n; }\n};\nPool::Pool(int n)\n    : n(n) {\n}",
        ["Pool", "Pool > size", "Pool::Pool"],
    ),
    "a.go": (
        "package a\n\ntype Server struct {\n\tport int\n}\n\n"
        "func (s *Server) Start() {\n}\n\nfunc main() {\n}",
        ["", "Server", "Server.Start", "main"],
    ),
    "a.rs": (
        "pub struct Pool<'a> {\n    n: &'a str,\n}\n"
        "impl<T> Drop for Pool<T> {\n    pub(crate) fn drop(&self) {\n    }\n}",
        ["Pool", "Pool > drop"],
    ),
    "a.rb": (
        "module Till\n  class Sale\n    def paid?\n      true\n    end\n  end\nend",
        ["Till > Sale > paid?"],
    ),
    "a.php": ("<?php\nclass Sale {\n  public function sum($a) {\n  }\n}", ["", "Sale > sum"]),
    "a.kt": ("data class Sale(val n: Int) {\n  override fun sum(): Int = n\n}", ["Sale > sum"]),
    "a.swift": ("extension Sale {\n  class func sum() -> Int {\n  }\n}", ["Sale > sum"]),
    "b.py": ("A = 1\nDEFAULTS = {\n    'size': 3,\n}\nB = 2", ["", "DEFAULTS", ""]),
    "a.sh": ("set -e\nbuild() {\n  make\n}\nbuild", ["", "build", ""]),
}


@pytest.mark.parametrize("name", SOURCES)
def test_a_passage_s_title_names_its_class_and_function(tmp_path, name):
    source, titles = SOURCES[name]
    found = passages(tmp_path, name, source)
    assert [passage.title.removeprefix(name).removeprefix(" > ") for passage in found] == titles
    assert "".join("".join(passage.text for passage in found).split()) == "".join(source.split())


def test_comments_and_decorators_go_with_their_definition(tmp_path):
    [method] = [one for one in passages(tmp_path, "a.py", SOURCES["a.py"][0]) if one.title.endswith("get")]
    assert method.text.startswith("# Kept short.") and method.line == 9


def test_every_part_of_a_long_function_has_its_name(tmp_path):
    found = passages(tmp_path, "a.py", "class A:\n    def run(self):\n" + "        step(1, 2, 3)\n" * 200)
    assert len(found) > 3 and {passage.title for passage in found} == {"a.py > A > run"}
