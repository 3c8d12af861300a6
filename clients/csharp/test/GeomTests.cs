using System;
using System.Collections.Generic;
using System.Linq;

namespace Afterimage.Tests
{
    internal static class GeomTests
    {
        /// <summary>Where Go fuses products with sums, as on arm64, the last bits differ.</summary>
        private static readonly bool Exact =
            System.Runtime.InteropServices.RuntimeInformation.OSArchitecture.ToString() == "X64";

        /// <summary>Mono's sine of π differs from Go's, and both are about 1e-16.</summary>
        private const double SineOfPi = 1e-12;

        public static void EachFunctionGivesWhatGoGives()
        {
            using var server = new ServerProcess("-geom");
            Json calls = server.Read();
            var functions = new Dictionary<string, Func<Json[], object>>
            {
                ["Vec2.Add"] = a => V2(a[0]) + V2(a[1]),
                ["Vec2.Sub"] = a => V2(a[0]) - V2(a[1]),
                ["Vec2.Scale"] = a => V2(a[0]) * F(a[1]),
                ["Vec2.Dot"] = a => V2(a[0]).Dot(V2(a[1])),
                ["Vec2.Cross"] = a => V2(a[0]).Cross(V2(a[1])),
                ["Vec2.Distance"] = a => V2(a[0]).Distance(V2(a[1])),
                ["Vec2.Normalize"] = a => V2(a[0]).Normalize(),
                ["Vec2.Lerp"] = a => V2(a[0]).Lerp(V2(a[1]), F(a[2])),
                ["Vec3.Cross"] = a => V3(a[0]).Cross(V3(a[1])),
                ["Vec3.Distance"] = a => V3(a[0]).Distance(V3(a[1])),
                ["Vec3.Normalize"] = a => V3(a[0]).Normalize(),
                ["Vec3.Lerp"] = a => V3(a[0]).Lerp(V3(a[1]), F(a[2])),
                ["Quat.AxisAngle"] = a => Quat.AxisAngle(V3(a[0]), F(a[1])),
                ["Quat.Mul"] = a => Q(a[0]) * Q(a[1]),
                ["Quat.Normalize"] = a => Q(a[0]).Normalize(),
                ["Quat.Rotate"] = a => Q(a[0]).Rotate(V3(a[1])),
                ["Quat.Slerp"] = a => Q(a[0]).Slerp(Q(a[1]), F(a[2])),
                ["Quat.Angle"] = a => Q(a[0]).Angle(Q(a[1])),
                ["AngleDiff"] = a => Quat.AngleDiff(F(a[0]), F(a[1])),
                ["Transform.Mul"] = a => T(a[0]) * T(a[1]),
                ["Transform.Inverse"] = a => T(a[0]).Inverse(),
                ["Ray.At"] = a => R3(a[0]).At(F(a[1])),
                ["Ray.Sphere"] = a => R3(a[0]).Sphere(V3(a[1]), F(a[2])),
                ["Ray.Capsule"] = a => R3(a[0]).Capsule(V3(a[1]), V3(a[2]), F(a[3])),
                ["Ray.Box"] = a => R3(a[0]).Box(T(a[1]), V3(a[2])),
                ["Ray2.At"] = a => R2(a[0]).At(F(a[1])),
                ["Ray2.Circle"] = a => R2(a[0]).Circle(V2(a[1]), F(a[2])),
                ["Ray2.Rect"] = a => R2(a[0]).Rect(V2(a[1]), V2(a[2]), F(a[3])),
            };
            foreach (var (name, function) in functions)
            {
                Expect.Equal(calls[name].Items.Length, 500, name);
                int differing =
                    calls[name].Items.Count(call => !Agrees(function(call["Args"].Items), call["Results"].Items));
                Expect.Within(differing, 0, Exact ? 0 : 25, name);
            }
        }

        private static bool Agrees(object got, Json[] want)
        {
            if (got == null || (want.Length > 1 && !want[1].Flag)) return got == null && !want[1].Flag;
            if (got is Transform3 t)
            {
                return Agrees(t.Pos, new[] { want[0]["Pos"] }) && Agrees(t.Rot, new[] { want[0]["Rot"] });
            }
            double[] wanted = Truth.Components(got is float ? F(want[0]) : Q(want[0]));
            return Truth.Components(got).Select((v, i) => Math.Abs(v - wanted[i])).Max() <= (Exact ? SineOfPi : 1e-3);
        }

        private static float F(Json json) => (float)json.Number;

        private static Vec2 V2(Json json) => new(F(json["X"]), F(json["Y"]));

        private static Vec3 V3(Json json) => new(F(json["X"]), F(json["Y"]), F(json["Z"]));

        private static Quat Q(Json json) => new(F(json["X"]), F(json["Y"]), F(json["Z"]), F(json["W"]));

        private static Transform3 T(Json json) => new(V3(json["Pos"]), Q(json["Rot"]));

        private static Ray3 R3(Json json) => new(V3(json["From"]), V3(json["Dir"]));

        private static Ray2 R2(Json json) => new(V2(json["From"]), V2(json["Dir"]));
    }
}
