#nullable enable
using System;
using System.Collections.Generic;
using System.Globalization;
using System.Text;

namespace Afterimage
{
    /// <summary>
    /// A value of JSON, which netstandard2.1 cannot read by itself. A member that is missing or null reads as zero,
    /// false or empty, and one of another kind is a FormatException.
    /// </summary>
    internal sealed class Json
    {
        private const int MaxDepth = 64;
        private static readonly Json Missing = new(null, "null", 0, 4);
        private readonly object? content;
        private readonly string source;
        private readonly int start;
        private readonly int end;

        private Json(object? content, string source, int start, int end) =>
            (this.content, this.source, this.start, this.end) = (content, source, start, end);

        public bool Exists => content != null;
        public string Text => As("", "a string");
        public double Number => As(0.0, "a number");
        public bool Flag => As(false, "true or false");
        public Json[] Items => As(Array.Empty<Json>(), "a list");
        public string[] Texts => Array.ConvertAll(Items, item => item.Text);

        /// <summary>The value as it was written.</summary>
        public string Raw => source.Substring(start, end - start);

        public Json this[string name] =>
            As<Dictionary<string, Json>?>(null, "an object") is { } members && members.TryGetValue(name, out var member)
            ? member
            : Missing;

        public static Json Parse(string text)
        {
            var parser = new Parser(text);
            Json value = parser.Value(0);
            return parser.AtEnd() ? value : throw parser.Unexpected();
        }

        public static string Quote(string text)
        {
            var quoted = new StringBuilder("\"");
            foreach (char c in text)
            {
                if (c < ' ' || c == '"' || c == '\\')
                {
                    quoted.Append("\\u").Append(((int)c).ToString("x4", CultureInfo.InvariantCulture));
                }
                else quoted.Append(c);
            }
            return quoted.Append('"').ToString();
        }

        public long Whole(long least, long most, string what) =>
            Number >= least && Number <= most && Number == Math.Floor(Number)
            ? (long)Number
            : throw new FormatException($"{what} is not a whole number from {least} to {most}");

        private T As<T>(T missing, string kind) => content switch
        {
            null => missing,
            T value => value,
            _ => throw new FormatException($"{source.Substring(start, Math.Min(end - start, 40))} is not {kind}"),
        };

        private sealed class Parser
        {
            private readonly string text;
            private int at;

            public Parser(string text) => this.text = text;

            public FormatException Unexpected() => new($"the JSON is malformed at character {at}");

            public bool AtEnd()
            {
                while (at < text.Length && text[at] is ' ' or '\t' or '\r' or '\n') at++;
                return at == text.Length;
            }

            public Json Value(int depth)
            {
                if (AtEnd() || depth > MaxDepth) throw Unexpected();
                int start = at;
                object? content = Accept('{') ? Members(depth) : Accept('[') ? Elements(depth) : Accept('"')
                    ? Quoted()
                    : Word();
                return new Json(content, text, start, at);
            }

            private bool Accept(char c)
            {
                if (AtEnd() || text[at] != c) return false;
                at++;
                return true;
            }

            private void Expect(char c)
            {
                if (!Accept(c)) throw Unexpected();
            }

            private Dictionary<string, Json> Members(int depth)
            {
                var members = new Dictionary<string, Json>();
                while (!Accept('}'))
                {
                    if (members.Count > 0) Expect(',');
                    Expect('"');
                    string name = Quoted();
                    Expect(':');
                    members[name] = Value(depth + 1);
                }
                return members;
            }

            private Json[] Elements(int depth)
            {
                var items = new List<Json>();
                while (!Accept(']'))
                {
                    if (items.Count > 0) Expect(',');
                    items.Add(Value(depth + 1));
                }
                return items.ToArray();
            }

            private char Next() => at < text.Length ? text[at++] : throw Unexpected();

            private string Quoted()
            {
                var result = new StringBuilder();
                for (char c = Next(); c != '"'; c = Next()) result.Append(c == '\\' ? Escaped() : c);
                return result.ToString();
            }

            private char Escaped()
            {
                char c = Next();
                int simple = "\"\\/bfnrt".IndexOf(c, StringComparison.Ordinal);
                if (simple >= 0) return "\"\\/\b\f\n\r\t"[simple];
                if (c != 'u' || at + 4 > text.Length) throw Unexpected();
                at += 4;
                return (char)ushort.Parse(
                    text.AsSpan(at - 4, 4), NumberStyles.AllowHexSpecifier, CultureInfo.InvariantCulture);
            }

            private object? Word()
            {
                int start = at;
                while (at < text.Length && (char.IsLetterOrDigit(text[at]) || text[at] is '+' or '-' or '.')) at++;
                string word = text.Substring(start, at - start);
                if (word == "null") return null;
                if (word is "true" or "false") return word == "true";
                bool parsed = double.TryParse(
                    word, NumberStyles.Float, CultureInfo.InvariantCulture, out double number);
                return parsed && double.IsFinite(number) ? number : throw Unexpected();
            }
        }
    }
}
