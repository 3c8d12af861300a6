package trace_test

import (
	"math"
	"strings"
	"testing"

	"github.com/afterimage/afterimage/geom"
	"github.com/afterimage/afterimage/internal/files/trace"
)

type layout = trace.Layout

// spellings returns a file as it is, and with other separators, another letter case, a title and empty rows.
func spellings(text string) []string {
	header, rest, _ := strings.Cut(text, "\n")
	return []string{
		text, strings.ToUpper(header) + "\n" + rest, strings.ToLower(header) + "\n" + rest,
		strings.ReplaceAll(text, ",", ";"), strings.ReplaceAll(text, ",", "\t"),
		"Run 7 of the day\n\n" + strings.ReplaceAll(text, "\n", "\n\n"),
	}
}

func TestReadsWhatPeopleRecord(t *testing.T) {
	const (
		solid = head + "0,0,1,2,3\n0.05,0,1.5,2,3\n"
		flat  = head + "0,0,1,0,2\n0.05,0,1.5,0,2\n"
		dated = head + "1700000000,0,1,0,2\n1700000000.05,0,1.5,0,2\n"
	)
	for _, c := range []struct {
		text string
		layout
		want string
	}{
		{"Running,TimestampMS,LapTime,PositionX,PositionY,PositionZ,VelocityX,VelocityY\nTrue,0,9,1,2,3,4,4\nTrue,50,9,1.5,2,3,4,4", layout{}, solid},
		{"time [s],Pos.X,Pos.Y,Pos.Z,Rot.X,Rot.Y,Rot.Z\n0,1,2,3,0,90,0\n0.05,1.5,2,3,0,90,0", layout{}, solid},
		{"elapsed_us,Location_X_cm,Location_Y_cm,Location_Z_cm\n0,100,200,300\n50000,150,200,300", layout{}, solid},
		{"Seconds,position[x],position[y],position[z]\n0,1,2,3\n0.05,1.5,2,3", layout{}, solid},
		{"#t,p_r_x [m],p_r_y [m],p_r_z [m],b_x [m s^-2],b_y [m s^-2]\n0,1,2,3,0,0\n0.05,1.5,2,3,0,0", layout{}, solid},
		{"t/s,x/m,y/m,z/m\n0,1,3,2\n0.05,1.5,3,2", layout{Up: "Z"}, solid},
		{"t,x,y,z\n0,2,1,3\n0.05,2,1.5,3", layout{Up: "x"}, solid},
		{"player,player_num,frame,x,y,z,team\n0,9,0,1,2,,red\n0,9,1,1.5,2,,red", layout{FPS: 20}, flat},
		{"track_id,frame_id,timestamp_ms,x_est,y_est,vx_est,vy_est\n0,7,0,1,2,0,0\n0,8,50,1.5,2,0,0", layout{}, flat},
		{"time,frame.id,xCenter,yCenter,width\n0,0,1,2,5\n0,1,1.5,2,5", layout{FPS: 20}, flat},
		{"t,x,z\n0,1,2\n1,1.5,2", layout{FPS: 20}, flat},
		{"time in ms,x_pos (px),y_pos (px)\n0,10,20\n50,15,20", layout{Scale: 0.1}, flat},
		{"time,x,y\n0,1,2\n50,1.5,2", layout{TimeUnit: "ms"}, flat},
		{"clock,x,y\n00:00.000,1,2\n00:00.050,1.5,2", layout{}, flat},
		{"date,time,x,y\n5/17/2024,12:00:00.00 AM,1,2\n5/17/2024,12:00:00.05 AM,1.5,2", layout{}, flat},
		{"when,east,north,x,y\n0,1,2,7,7\n0.05,1.5,2,7,7", layout{Time: "When", Position: []string{"east", "north"}}, flat},
		{"t,sensor_id,x,y,yaw\n0,4,1,2,N\n0.05,5,1.5,2,E", layout{ID: "none", Rotation: []string{"none"}}, flat},
		{"0,0,1,2\n1,0,1.5,2", layout{Time: "1", ID: "2", Position: []string{"3", "4"}, FPS: 20}, flat},
		{"Match log\nOrigin (0, 0)\nt,e,n\n0,1,2\n0.05,1.5,2", layout{Position: []string{"2", "3"}}, flat},
		{"timestamp,x,y\n1700000000000,1,2\n1700000000050,1.5,2", layout{}, dated},
		{"%time,pose.position.x,pose.position.y\n1700000000000000000,1,2\n1700000000050000000,1.5,2", layout{}, dated},
		{"Time,X,Y\n2023-11-14T22:13:20Z,1,2\n2023-11-14 23:13:20.05+01:00,1.5,2", layout{}, dated},
		{"time_ms_game,pos_cm_x,pos_cm_y\n0,100,200\n50,150,200", layout{}, flat},
		{"ms_since_start,x.mm.raw,y.mm.raw\n0,1000,2000\n50,1500,2000", layout{}, flat},
		{"t,cm_x,cm_y\n0,1,2\n0.05,1.5,2", layout{}, flat}, // a centre of mass
		{"Time,X,Y\n0 days 00:00:00,1,2\n0 days 00:00:00.050000,1.5,2", layout{}, flat},
		{"t,x,y\n2023-11-14 22:13:20 +0000 UTC,1,2\n2023-11-14 23:13:20.05 +0100 CET m=+0.050000001,1.5,2", layout{}, dated},
		{"t,x,y\n23:59:59,1,2\n00:00:01,3,4", layout{}, head + "86399,0,1,0,2\n86401,0,3,0,4\n"},
		{"t,x,y\n00:00:01,3,4\n23:59:59,1,2", layout{}, head + "-1,0,1,0,2\n1,0,3,0,4\n"},
		{"t,id,x,y\n59:59,a,1,2\n00:00,b,3,4", layout{}, head + "0,b,3,0,4\n3599,a,1,0,2\n"},
		{"t,x,y\n0,1,2\n1,1,3", layout{Up: "y"}, head + "0,0,1,2,0\n1,0,1,3,0\n"},
		{
			"t,id,x,y,z\n0,ball,1,2,3\n0,a,4,5,\n1,a,4,6,", layout{},
			head + "0,a,4,0,5\n1,a,4,0,6\n0,ball,1,3,2\n",
		},
		{"t,x,y,heading\n0,0,0,0\n1,0,0,180\n2,0,0,0", layout{}, "t,id,x,y,z,yaw\n0,0,0,0,0,0\n1,0,0,0,0,3.141593\n2,0,0,0,0,0\n"},
		{"t,x,y,dir\n0,0,0,0\n1,0,0,3", layout{Rotation: []string{"dir"}, AngleUnit: "deg"}, "t,id,x,y,z,yaw\n0,0,0,0,0,0\n1,0,0,0,0,0.05236\n"},
		{"t,tx,ty,tz,RotW,RotX,RotY,RotZ\n0,1,2,3,1,0,0,0\n1,1,2,3,0,1,0,0", layout{}, "t,id,x,y,z,qx,qy,qz,qw\n0,0,1,2,3,0,0,0,1\n1,0,1,2,3,1,0,0,0\n"},
	} {
		for _, text := range spellings(c.text) {
			if tr, err := trace.Read(strings.NewReader(text), c.layout); err != nil {
				t.Errorf("%q: %v", text, err)
			} else if got := rewrite(t, tr); got != c.want {
				t.Errorf("%q was read as\n%s", text, got)
			}
		}
	}
}

func TestAnAmbiguityNamesTheColumnsAndTheFlag(t *testing.T) {
	for text, wants := range map[string][]string{
		"frame,x,y\n0,1,2":                           {`"frame"`, "--fps"},
		"t (frames),x,y\n0,1,2":                      {`"t (frames)"`, "--fps"},
		"t (beats),x,y\n0,1,2":                       {`"t (beats)"`, "--time-unit"},
		"time,x,y\n0,1,2\n20,1,2":                    {`"time"`, "--time-unit", "--fps"},
		"t,x,y\n500000000000,1,2":                    {"too large", "--time-unit"},
		"when,x,y\n0,1,2":                            {`"when", "x", "y"`, "--time"},
		"time,timestamp,x,y\n0,0,1,2":                {`"time", "timestamp"`, "--time"},
		"t,lat,lon\n0,1,2":                           {`"t", "lat", "lon"`, "--position"},
		"t,ball_x,ball_y,puck_x,puck_y\n0,1,2,3,4":   {`"ball_x", "ball_y", "puck_x", "puck_y"`, "--position"},
		"t,x,y,x\n0,1,2,3":                           {`"x", "y", "x"`, "--position"},
		"t,x (px),y (px)\n0,1,2":                     {`"x (px)"`, "--scale"},
		"t,x,y,gameId,nflId\n0,1,2,3,4":              {`"gameid", "nflid"`, "--id"},
		"t,x,y,who\n0,1,2,a\n0,3,4,b":                {`"who"`, "--id"},
		"t,x,y,uuid\n0,1,2,a\n1,3,4,b":               {`"uuid"`, "--id"},
		"time,frame,x,y\n0,0,1,2\n0,1,3,4":           {`"frame"`, "--fps"},
		"t,id,x,y,z\n0,a,1,2,3\n1,a,1,2,3\n1,b,1,2,": {"no value for z", "--up z"},
	} {
		for _, text := range spellings(text) {
			_, err := trace.Read(strings.NewReader(text), layout{})
			for _, want := range wants {
				if err == nil || !strings.Contains(err.Error(), want) {
					t.Errorf("%q gave %v, want %s", text, err, want)
				}
			}
		}
	}
}

func TestReadsAVectorInOneCell(t *testing.T) {
	const want = head + "0,a,1,2,-3\n0.5,a,1.5,2,-3\n"
	for _, text := range []string{
		"Time,Name,Position\n0,a,\"(1.00, 2.00, -3.00)\"\n0.5,a,\"(1.50, 2.00, -3.00)\"",
		"Run 7\n\nTime,Velocity,Position,Name\n\n0,(9, 9, 9),(1, 2, -3),a\n0.2,,,a\n0.5,,(1.5, 2, -3),a",
		"t;id;global_position (cm)\n0;a;(100,0, 200,0, -300,0)\n0,5;a;(150,0, 200,0, -300,0)",
		"Match log\nOrigin (0, 0, 0)\nt,id,pos\n0,a,(1, 2, -3)\n0.5,a,(1.5, 2, -3)",
		"t,id,note,pos\n0,a,\"two\nlines\",\"(1, 2, -3)\"\n0.5,a,,\"(1.5, 2, -3)\"",
		"pos t id\n[1, 2, -3] 0 a\n[1.5,2,-3e0] 0.5 a\npos t id",
	} {
		if got := rewrite(t, read(t, text)); got != want {
			t.Errorf("%q was read as\n%s", text, got)
		}
	}
	turned := read(t, "t,position,rotation\n0,(1, 2),(0, 0, 0, 1)\n1,(3, 4),(0, 0, 0, 1)")
	if turned.Rotation != trace.Quaternion || turned.Tracks[0].At(1).Z != 4 {
		t.Errorf("read as\n%s", rewrite(t, turned))
	}
}

func TestWhatCannotBeReadRightIsRefusedWithItsCause(t *testing.T) {
	for _, c := range []struct {
		text string
		layout
		want string
	}{
		{"t,x,y\n59:59.9,1,2\n00:00.0,3,4", layout{}, "line 3: t starts again at the hour"},
		{"t,Longitude,gps_lat\n0,11,48\n1,11.001,48", layout{Position: []string{"2", "3"}}, `"longitude" is in degrees`},
		{"t,pos,speed\n0,(1, 2, 3),4\n1,(1, 2),4", layout{}, `line 3: "(1, 2)" should have 3 numbers`},
		{"t,place\n0,X=1 Y=2\n1,X=3 Y=4", layout{}, `no position among the columns "t", "place"`},
	} {
		if _, err := trace.Read(strings.NewReader(c.text), c.layout); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%q gave %v, want %s", c.text, err, c.want)
		}
	}
}

func TestAWrongFlagIsNamed(t *testing.T) {
	for want, l := range map[string]layout{
		"--position takes": {Position: []string{"x"}}, "--rotation takes": {Rotation: []string{"x", "y"}},
		"--fps must": {FPS: -1}, "--scale must": {Scale: math.NaN()}, "--up must": {Up: "w"},
		"--time-unit must": {TimeUnit: "days"}, "--angle-unit must": {AngleUnit: "turns"},
		"--time-unit cannot": {FPS: 1, TimeUnit: "s"}, "--fps is for frame numbers": {FPS: 20},
		`--id names "who", but the columns are "t_ms", "x", "y"`: {ID: "who"},
		`--position names "e"`: {Position: []string{"e", "n"}},
	} {
		if _, err := trace.Read(strings.NewReader("t_ms,x,y\n0,1,2\n50,1,2"), l); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestAQuaternionTurnsWithTheAxes(t *testing.T) {
	// A quarter turn about z takes x to y, which is z once z is up.
	tr, err := trace.Read(strings.NewReader("t,x,y,z,qx,qy,qz,qw\n0,0,0,0,0,0,0.7071,0.7071\n1,0,0,0,0,0,0,1"), layout{Up: "z"})
	if err != nil {
		t.Fatal(err)
	}
	if got := tr.Tracks[0].At(0).Quat.Rotate(geom.Vec3{X: 1}); got.Distance(geom.Vec3{Z: 1}) > 1e-4 {
		t.Errorf("x turns to %v", got)
	}
}

func TestTheReadingSaysWhatWasTaken(t *testing.T) {
	tr, err := trace.Read(strings.NewReader("Tick,Car,X_cm,Y,Yaw\n0,a,1,2,350\n1,a,1,2,10"), layout{FPS: 25})
	want := trace.Reading{
		Time: `"tick" in frames at 25 a second`, ID: `"car"`,
		Position: `"x_cm", "y" in centimetres, metres, on level ground`, Rotation: `"yaw" in degrees`,
	}
	if err != nil || tr.Reading != want {
		t.Errorf("got %+v, %v", tr, err)
	}
}
